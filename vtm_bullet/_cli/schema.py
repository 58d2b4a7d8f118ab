"""`vtm-bullet schema`: print the JSON Schema of a kind of file."""

from __future__ import annotations

import argparse
import importlib

from .._formats.fields import json_schema
from .output import Exit, print_json

# The module whose `SCHEMA` each kind of file is read by.
HOMES = {"scenario": "_scenario.keys", "study": "_estop.study.keys", "rig": "_rig.rig_file"}


def run(arguments: argparse.Namespace) -> Exit:
    """Print the schema."""
    fields = importlib.import_module(f"..{HOMES[arguments.kind]}", __package__).SCHEMA
    print_json(json_schema(fields, f"vtm-bullet {arguments.kind}"))
    return Exit.DONE
