"""Prints the outline of each Python file as CPython's parser sees it. oracle_test.go makes the same from ours."""
import ast, glob, json, os, sys

KINDS = {
    "ImportFrom": "From", "AnnAssign": "Assign", "TypeAlias": "Assign", "AugAssign": "Update", "Expr": "Evaluate",
    "FunctionDef": "Def", "AsyncFunctionDef": "Def", "ClassDef": "Class", "For": "Loop", "AsyncFor": "Loop", "While": "Loop",
    "TryStar": "Try", "AsyncWith": "With", "Global": "Outer", "Nonlocal": "Outer",
}
# What an import does not evaluate where it stands, or the scanner does not keep.
SKIPPED_NODES = {"Lambda", "Yield", "YieldFrom", "JoinedStr", "TemplateStr"}
SKIPPED_FIELDS = {"msg", "cause", "type_params", "pattern", "guard", "decorator_list"}
CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.comprehension)


def dotted(node):
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant) and any(node.value is word for word in (None, True, False)):
        return str(node.value)
    if isinstance(node, ast.Attribute) and dotted(node.value):
        return dotted(node.value) + "." + node.attr


def gather(node, names, blocks):
    kind = type(node).__name__
    if kind in SKIPPED_NODES or (kind == "Slice" and node.step):
        return
    if kind == "alias":
        names.add(f"{node.name}:{node.asname or ''}")
    elif kind == "NamedExpr":
        gather(node.value, names, blocks)
    elif kind == "TypeAlias":
        names.add(node.name.id)
    elif dotted(node):
        names.add(dotted(node))
    else:
        for field, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            if children and isinstance(children[0], ast.stmt):
                blocks.append(children)
            elif field not in SKIPPED_FIELDS:
                for child in children:
                    if isinstance(child, ast.AST):
                        gather(child, names, blocks)


def header_names(definition):
    """The dotted names in those decorators, defaults and annotations that are evaluated whole."""
    parts = list(definition.decorator_list)
    if not isinstance(definition, ast.ClassDef):
        arguments = definition.args
        parameters = arguments.posonlyargs + arguments.args + arguments.kwonlyargs + [arguments.vararg, arguments.kwarg]
        parts += arguments.defaults + arguments.kw_defaults + [p.annotation for p in parameters if p] + [definition.returns]
    names = set()
    for part in parts:
        if part and not any(isinstance(node, CONDITIONAL) for node in ast.walk(part)):
            gather(part, names, [])
    return {name for name in names if "." in name}


def outline(body, depth):
    for statement in body:
        kind = type(statement).__name__
        kind = KINDS.get(kind, kind)
        names, blocks = set(), []
        gather(statement, names, blocks)
        names -= {"None", "True", "False"}
        if kind == "Def":
            names = header_names(statement) | {statement.name}
        if kind == "Class":
            names |= header_names(statement)
        if kind == "From":
            names.add("." * statement.level + (statement.module or ""))
        if kind == "Pass" or (kind == "Evaluate" and not names):
            continue
        yield " ".join([str(depth), str(statement.lineno), kind] + sorted(names))
        for block in blocks:
            yield from outline(block, depth + 1)


tree, samples = sys.argv[1:]
files = glob.glob(samples + "/*.py")
if tree:
    files += [os.path.join(folder, name) for folder, _, names in os.walk(tree) for name in names if name.endswith(".py")]
else:
    files += glob.glob(os.path.dirname(os.__file__) + "/[a-f]*.py")
sys.setrecursionlimit(20000)
seen = set()
for name in files:
    with open(name, "rb") as file:
        text = file.read()
    if hash(text) in seen:
        continue
    seen.add(hash(text))
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError):
        continue
    print(json.dumps({"File": name, "Outline": list(outline(module.body, 0))}))
