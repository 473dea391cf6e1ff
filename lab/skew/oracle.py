"""Imports a module, and writes down whether that worked and which wheels it used."""
import sys

module, answer, cache, *others = sys.argv[1:]
del sys.argv[1:]

# The working folder may hold a file named like a module that is needed here.
working_folder = sys.path.pop(0)
import hashlib, importlib.machinery, importlib.util, json, marshal, os, re, _imp
sys.path.insert(0, working_folder)

CHECKED_HASH = b"\x03\0\0\0"
HEADER_SIZE = 16

site = next(folder for folder in sys.path if folder.endswith("site-packages"))
compile_source = importlib.machinery.SourceFileLoader.source_to_code


def compile_once(loader, data, path, *rest, **options):
    """Shares bytecode between environments by hard links, since compiling is most of a first import.

    The files are of the kind that is checked against the source's hash, so later runs of Python use them too.
    """
    shared = os.path.join(cache, sys.implementation.cache_tag + hashlib.sha1(data).hexdigest())
    if not os.path.exists(shared):
        code = compile_source(loader, data, path, *rest, **options)
        header = importlib.util.MAGIC_NUMBER + CHECKED_HASH + importlib.util.source_hash(data)
        with open(f"{shared}.{os.getpid()}", "wb") as file:
            file.write(header + marshal.dumps(code))
        os.replace(file.name, shared)
    if "/site-packages/" in path:
        bytecode = importlib.util.cache_from_source(path)
        os.makedirs(os.path.dirname(bytecode), exist_ok=True)
        if os.path.exists(bytecode):
            os.remove(bytecode)
        os.link(shared, bytecode)
    with open(shared, "rb") as file:
        code = marshal.loads(file.read()[HEADER_SIZE:])
    _imp._fix_co_filename(code, path)
    return code


def imported_wheels():
    files = {vars(m).get("__file__") for m in list(sys.modules.values()) if isinstance(m, type(sys))}
    wheels = {}
    for entry in os.listdir(site):
        if entry.endswith(".dist-info"):
            with open(os.path.join(site, entry, "RECORD")) as record:
                paths = [line.split(",")[0] for line in record]
            tops = {re.split("[/.]", path)[0] for path in paths if f"{site}/{path}" in files} - {""}
            if tops:
                wheels[re.sub("[_.]", "-", entry.split("-")[0].lower())] = sorted(tops)
    return wheels


def write(result):
    with open(answer, "w") as file:
        json.dump(result, file)


def import_others(result):
    """A package counts as failing until it has been imported, since one may end the process."""
    packages = [name for name in sorted(os.listdir(site)) if os.path.exists(f"{site}/{name}/__init__.py")]
    failing = [name for name in packages if name.isidentifier() and name[0] != "_" and name not in ("pip", "tests", *sys.modules)]
    result["FailingOthers"] = failing
    for name in failing[:]:
        write(result)
        try:
            __import__(name)
            failing.remove(name)
        except BaseException:
            pass


os.makedirs(cache, exist_ok=True)
importlib.machinery.SourceFileLoader.source_to_code = compile_once
try:
    __import__(module)
    if os.path.dirname(getattr(sys.modules[module], "__file__", None) or "") == os.getcwd():
        raise ImportError("a file in the working folder was imported in its place")
    result = {"Imported": imported_wheels()}
except BaseException as error:
    result = {"Error": f"{type(error).__name__}: {error}"}
if others:
    import_others(result)
write(result)
os._exit(0)
