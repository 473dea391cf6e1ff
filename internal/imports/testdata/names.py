"""Imports a module, and writes down every module and name that exists afterwards: python names.py MODULE FILE"""
import sys

subject, answer = sys.argv[1:]
del sys.argv[1:], sys.path[0]
__import__(subject)
modules = {
    name: [key for key in vars(module) if isinstance(key, str) and key.isidentifier()]
    for name, module in list(sys.modules.items())
    if isinstance(module, type(sys)) and name != "__main__"
}

import json, os

with open(answer, "w") as file:
    json.dump({"Program": sys.executable, "Subject": subject, "Modules": modules}, file)
os._exit(0)
