"""Says what Python's `packaging` makes of the METADATA files, environments and versions in a JSON request."""
import email.parser
import json
import re
import sys

from packaging import requirements, specifiers, utils

canonical = utils.canonicalize_name


def holding(metadata, environment):
    """Lists each requirement that holds without an extra, and each that only an extra adds."""
    headers = email.parser.HeaderParser().parsestr(metadata)
    extras = {canonical(extra) for extra in headers.get_all("Provides-Extra", [])}
    lines = set()
    for text in headers.get_all("Requires-Dist", []):
        r = requirements.Requirement(text)
        named = {canonical(extra) for extra in re.findall(r"""extra *== *['"]([^'"]*)""", text)}
        for extra in [""] + sorted(extras | named):
            if r.marker is None or r.marker.evaluate({**environment, "extra": extra}):
                wanted = ",".join(sorted(map(canonical, r.extras)))
                bounds = ",".join(sorted({str(clause) for clause in r.specifier}))
                lines.add(f"{canonical(r.name)}[{wanted}]{bounds};{extra}")
                if extra == "":
                    break
    return sorted(lines)


request = json.load(sys.stdin)
json.dump({
    "Holding": [[holding(metadata, environment) for metadata in request["Files"]] for environment in request["Environments"] or []],
    "Allowed": [specifiers.SpecifierSet(spec).contains(version, prereleases=True) for spec, version in request["Pairs"] or []],
}, sys.stdout)
