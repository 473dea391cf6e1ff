"""Forms that a scanner which skips text could get wrong."""
from __future__ import annotations as _annotations
from ... import (a as b, c,)
from .d . e import *
import f.g as h, i; import j

def low_lines():
    text = """
def not_code():
"""
    pair = (1,
2)
# a comment at the margin with a quote '
    global counter
    return text \
+ r'\'' + "\\"

def one_line(x: k.L = m.n, /, *rest: o.P, key=lambda y, z=1: q.r, **more) -> s.T: return u.v

@w.x(y.z, key=1)
async def waits():
    async with a.b() as c, d: await e.f
    async for g in h.i: yield g

class Tabs(a.B, metaclass=c.D):
	field: e.F = g.h
	def method(self): pass

if a < b.c <= d is not e not in f: pass
elif (n := len(a.b)) > 1e-3 or 0xE+1 or 1.if a else 2: g.h
else:
    i.j

with (a.b as c, d.e): f
with (a or b).c() as (d, e): f
with (a, b): f

match = re.match(a)
match[0].b
match a.b:
    case {"k": [c, *d]} | E(f=g) if h: i.j
    case _:
        k.l

type = a.b
lazy = c.d
a, *b = c[1:2, ::3, ...], {**d.e, f: g.h}, {i for i in j.k if l.m for n in o}
a.b **= -c.d ** ~e
f"{a!r:>{b}} {{'}}" f'\N{DASH}' rf"\{c}" b"x"

try: a
except (b.C, D) as e: raise F from e
except: raise
else: del g, h[i]
finally: assert j.k, l.m
