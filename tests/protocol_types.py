"""Generates the extension's types for the host's methods from their msgspec structs.

python tests/protocol_types.py          rewrites tests/lint/protocol.d.ts
python tests/protocol_types.py --check  fails if that file is out of date
"""

import json
import sys
from pathlib import Path
from types import UnionType
from typing import Annotated, NoReturn, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from catagent.api.methods import METHODS
from catagent.api.options.methods import METHODS as OPTIONS_METHODS
from catagent.messaging.packets import WithPayload
from catagent.messaging.router import Caller
from catagent.permissions.dialogs import Dialog
from catagent.types.events import Event

TARGET = Path(__file__).parent / "lint" / "protocol.d.ts"
PAYLOAD = "{ payload?: Uint8Array<ArrayBuffer>[] }"
SCALARS = {
    inspect.AnyType: "unknown",
    inspect.RawType: "unknown",
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.StrType: "string",
    inspect.BytesType: "string",  # In base64.
}


class Namespace:
    """The types for one direction. A field with a default is optional on its way to the host, but on its way
    from the host it is optional only if the struct omits defaults.
    """

    def __init__(self, name, *, to_host):
        self.name = name
        self.to_host = to_host
        self.structs = {}
        self.interfaces = {}

    def annotation(self, hint):
        """Handles what msgspec cannot describe, because the host only encodes it."""
        origin, arguments = get_origin(hint), get_args(hint)
        if hint is NoReturn:
            return "never"
        if hint is WithPayload:
            return PAYLOAD
        if hint is Event:
            return " | ".join(sorted(map(self.annotation, Event.__subclasses__())))
        if origin is Annotated:
            return self.annotation(arguments[1]) + (f" & {PAYLOAD}" if arguments[0] is WithPayload else "")
        if origin in (Union, UnionType):
            return " | ".join(map(self.annotation, arguments))
        if origin is list:
            return f"Array<{self.annotation(arguments[0])}>"
        return self.type(inspect.type_info(hint))

    def type(self, info):
        match info:
            case inspect.Metadata():
                return self.type(info.type)
            case inspect.LiteralType():
                return " | ".join(map(json.dumps, info.values))
            case inspect.UnionType():
                return " | ".join(dict.fromkeys(map(self.type, info.types)))
            case inspect.CollectionType():
                return f"Array<{self.type(info.item_type)}>"
            case inspect.TupleType():
                return f"[{', '.join(map(self.type, info.item_types))}]"
            case inspect.NamedTupleType():
                return f"[{', '.join(self.type(field.type) for field in info.fields)}]"
            case inspect.DictType(key_type=inspect.LiteralType()):
                return f"Partial<Record<{self.type(info.key_type)}, {self.type(info.value_type)}>>"
            case inspect.DictType():
                return f"Record<string, {self.type(info.value_type)}>"
            case inspect.StructType() | inspect.DataclassType():
                return self.struct(info)
            case inspect.CustomType() if info.cls is object:
                return "unknown"
        return SCALARS[type(info)]

    def struct(self, info):
        if info.cls is msgspec.Struct:
            return "Record<string, never>"
        if get_origin(info.cls):  # A generic struct differs with each use, so it gets no name.
            return f"{{ {' '.join(self.fields(info))} }}"
        name = info.cls.__name__
        if name not in self.structs:
            self.structs[name] = info.cls
            self.interfaces[name] = list(self.fields(info))
        if self.structs[name] is not info.cls:
            raise TypeError(f"{info.cls} and {self.structs[name]} have the same name. Rename one of them.")
        return f"{self.name}.{name}"

    def fields(self, info):
        is_struct = isinstance(info, inspect.StructType)
        if is_struct and info.tag_field:
            yield f"{info.tag_field}: {json.dumps(info.tag)};"
        cls = get_origin(info.cls) or info.cls
        omits_defaults = is_struct and cls.__struct_config__.omit_defaults
        for field in info.fields:
            text, optional = self.type(field.type), not field.required
            if optional and not self.to_host:
                has_factory = field.default_factory is not msgspec.NODEFAULT
                unset = field.default is msgspec.NODEFAULT and not has_factory
                # msgspec omits an empty collection, but never a value from another factory.
                always_sent = has_factory and field.default_factory not in (list, dict, set)
                optional = unset or (omits_defaults and not always_sent)
                if optional and field.default is None:
                    text = text.removesuffix(" | null")
            yield f"{field.encode_name}{'?' if optional else ''}: {text};"

    def lines(self):
        yield f"declare namespace {self.name} {{"
        for name, fields in sorted(self.interfaces.items()):
            yield f"  interface {name} {{"
            yield from (f"    {field}" for field in fields)
            yield "  }"
        yield "}\n"


def generate():
    to_host, from_host = Namespace("ToHost", to_host=True), Namespace("FromHost", to_host=False)
    lines = ["// Generated by tests/protocol_types.py. Do not edit.\n", "interface HostMethods {"]
    for name, method in sorted((METHODS | OPTIONS_METHODS).items()):
        hints = method.run.__annotations__
        if hints["return"] is object:
            raise TypeError(f"{name} must declare a more exact result than `object`.")
        lines += [
            f'  "{name}": {{',
            f"    params: {to_host.annotation(hints['params'])};",
            f"    result: {from_host.annotation(hints['return'])};",
            f"    event: {from_host.annotation(method.events)};",
            "  };",
        ]
    # These two are part of the protocol, but belong to none of the host's methods.
    to_host.annotation(Caller)
    from_host.annotation(Dialog)
    return "\n".join([*lines, "}\n", *to_host.lines(), *from_host.lines()])


if __name__ == "__main__":
    if "--check" not in sys.argv:
        TARGET.write_text(generate(), newline="\n")
    elif TARGET.read_text() != generate():
        sys.exit(f"{TARGET.name} is out of date. Run: {sys.executable} {__file__}")
