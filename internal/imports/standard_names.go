package imports

import (
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// The standard library's folder says which modules it has, unless they are in a zip file, as in Python's
// embeddable package for Windows. Source: sys.stdlib_module_names, and "What's New In Python" 3.9 to 3.15.
const (
	inEveryRelease = `
__future__ abc argparse ast asyncio base64 bdb bisect bz2 cProfile calendar cmd code codecs codeop collections colorsys compileall
concurrent configparser contextlib contextvars copy copyreg csv ctypes curses dataclasses datetime dbm decimal difflib dis doctest
email encodings ensurepip enum filecmp fileinput fnmatch fractions ftplib functools genericpath getopt getpass gettext glob gzip
hashlib heapq hmac html http imaplib importlib inspect io ipaddress json keyword linecache locale logging lzma mailbox mimetypes
modulefinder multiprocessing netrc ntpath nturl2path numbers opcode operator optparse os pathlib pdb pickle pickletools pkgutil
platform plistlib poplib posixpath pprint profile pstats pty py_compile pyclbr pydoc queue quopri random re reprlib rlcompleter
runpy sched secrets selectors shelve shlex shutil signal site smtplib socket socketserver sqlite3 ssl stat statistics string
stringprep struct subprocess symtable sysconfig tabnanny tarfile tempfile textwrap threading timeit tkinter token tokenize trace
traceback tracemalloc tty turtle types typing unittest urllib uuid venv warnings wave weakref webbrowser wsgiref xml xmlrpc zipapp
zipfile zipimport`
	inSomeReleases = `
aifc annotationlib asynchat asyncore audioop binhex cgi cgitb chunk compression crypt distutils dummy_threading formatter graphlib
imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev parser pipes profiling smtpd sndhdr spwd sre_compile sre_constants
sre_parse sunau symbol telnetlib tomllib uu xdrlib zoneinfo`
)

// Builds differ in which of the standard library's C modules they keep in the
// program itself, where looking does not find them. Source: CPython's
// Modules/Setup.bootstrap.in, Modules/Setup.stdlib.in and PC/config.c.
const (
	everywhere = " array atexit binascii builtins cmath errno faulthandler gc itertools marshal math mmap pyexpat select sys time " +
		"unicodedata zlib "
	onlyPOSIX = " fcntl grp posix pwd readline resource syslog termios "
	onlyNT    = " msvcrt nt winreg winsound "
)

func (f *finder) mayBeBuiltIn(name string) bool {
	word := " " + name + " "
	if f.machine.IsWindows() {
		return strings.Contains(everywhere+onlyNT, word)
	}
	return strings.Contains(everywhere+onlyPOSIX, word)
}

func (f *finder) inStandardLibrary(name string) bool {
	entries, _ := f.machine.ReadDir(f.python.Stdlib)
	if _, listed := machine.Search(entries, "typing.py"); !listed {
		return isStandardSomewhere(name)
	}
	_, isPackage := machine.Search(entries, name)
	_, isModule := f.findFile(f.python.Stdlib, name)
	_, isExtension := f.findFile(f.python.ExtensionDir(), name)
	return isPackage || isModule || isExtension
}

// isStandardSomewhere reports whether a top-level module is in the standard library of any release.
func isStandardSomewhere(name string) bool { return hasWord(inEveryRelease+inSomeReleases, name) }
