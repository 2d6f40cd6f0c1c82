#!/usr/bin/env python3
"""Brings a built-in CRD up to date with the vendor's: refresh_crd.py VENDOR_CRD builtin/crds/NAME.yaml

A cluster may run any release of the vendor's, so the built-in schema only grows. It gains the new fields and enum
values, and keeps the ones that the vendor dropped. A new field comes without its default, because /mutate would
otherwise patch it into objects whose CRD does not have the field yet.
"""

import sys
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]


def children(schema: Schema) -> dict[str, Schema]:
    """The schemas directly below this one, each under a name that is unique there."""
    below = {key: schema[key] for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)}
    return below | {f".{name}": field for name, field in schema.get("properties", {}).items()}


def strip(schema: Schema, *keywords: str) -> Schema:
    for keyword in keywords:
        schema.pop(keyword, None)
    for child in children(schema).values():
        strip(child, *keywords)
    return schema


def grow(ours: Schema, theirs: Schema) -> None:
    if "enum" in ours:
        ours["enum"] += [value for value in theirs.get("enum", []) if value not in ours["enum"]]
    known = children(ours)
    for name, child in children(theirs).items():
        if name in known:
            grow(known[name], child)
        elif name.startswith("."):
            ours.setdefault("properties", {})[name[1:]] = strip(child, "default")


def refreshed(vendor: Schema, built_in: Schema | None) -> Schema:
    spec = {key: vendor["spec"][key] for key in ("group", "names", "scope")}
    ours = {version["name"]: version for version in built_in["spec"]["versions"]} if built_in else {}
    for version in vendor["spec"]["versions"]:
        version.pop("additionalPrinterColumns", None)
        schema = strip(version["schema"]["openAPIV3Schema"], "description")
        if version["name"] in ours:
            grow(ours[version["name"]]["schema"]["openAPIV3Schema"], schema)
        else:
            ours[version["name"]] = version
    header = {"apiVersion": vendor["apiVersion"], "kind": vendor["kind"]}
    return header | {"metadata": {"name": vendor["metadata"]["name"]}, "spec": spec | {"versions": list(ours.values())}}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    vendor, target = yaml.safe_load(Path(sys.argv[1]).read_bytes()), Path(sys.argv[2])
    text = target.read_text(encoding="utf-8") if target.exists() else ""
    comments = "".join(line for line in text.splitlines(keepends=True) if line.startswith("#"))
    crd = yaml.safe_dump(refreshed(vendor, yaml.safe_load(text)), default_flow_style=None, sort_keys=False, width=1000)
    target.write_text(comments + crd, encoding="utf-8")


if __name__ == "__main__":
    main()
