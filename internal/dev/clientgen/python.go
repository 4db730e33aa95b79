package clientgen

import (
	"fmt"
	"slices"
	"strings"
)

var python = language{
	text: "str", integer: "int", number: "float", boolean: "bool", json: "Any",
	list: "list[%s]", sequence: "Sequence[%s]", table: "Mapping[str, %s]", literal: `Literal["%s"]`,
}

// Python returns the generated files of clients/python/sentproof by name.
func Python(schema []byte) (map[string]string, error) {
	in, err := readInputs(schema, python)
	if err != nil {
		return nil, err
	}
	head := "# " + notice + "\n\n"
	return map[string]string{
		"options.py": head + typedDicts(in.objects),
		"results.py": head + dataClasses(readResults(python)),
		"_steps.py":  head + pyClasses(in.classes()),
		"_shapes.py": head + fmt.Sprintf(`# How each key of the settings and steps is converted. The key "" is for a short form.
SHAPES: dict[str, dict[str, str]] = %s
`, in.shapes()),
	}, nil
}

// pyName puts an underscore after a key that Python reserves.
func pyName(key string) string {
	if slices.Contains([]string{"and", "as", "async", "class", "except", "for", "from", "if", "import", "in", "is", "not", "or", "pass", "while", "with"}, key) {
		return key + "_"
	}
	return key
}

func typedDicts(objects []object) string {
	var b strings.Builder
	b.WriteString(`from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

from ._values import Duration, Patterns, Text, TextList, TextMap
`)
	for _, o := range objects {
		fmt.Fprintf(&b, "\n\nclass %s(TypedDict, total=False):\n", o.name)
		for _, f := range o.fields {
			if f.required {
				f.typ = "Required[" + f.typ + "]"
			}
			fmt.Fprintf(&b, "    %s: %s\n    \"\"%q\"\"\n", pyName(f.key), f.typ, f.doc)
		}
	}
	return b.String()
}

func dataClasses(objects []object) string {
	var b strings.Builder
	b.WriteString("from __future__ import annotations\n\nfrom dataclasses import dataclass\nfrom typing import Any\n")
	for _, o := range objects {
		fmt.Fprintf(&b, "\n\n@dataclass(kw_only=True)\nclass %s:\n", o.name)
		for _, f := range o.fields {
			if !f.required && f.typ != python.json && !strings.HasPrefix(f.typ, "list[") {
				f.typ += " | None"
			}
			fmt.Fprintf(&b, "    %s: %s\n", pyName(f.key), f.typ)
		}
	}
	return b.String()
}

func pyClasses(classes []class) string {
	var b strings.Builder
	b.WriteString(`from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Unpack, cast, overload

from ._values import either

if TYPE_CHECKING:
    from . import options
    from ._found import Message, Page
    from ._values import Duration, Text, TextList
    from .results import Evidence

__tracebackhide__ = True
`)
	for _, c := range classes {
		fmt.Fprintf(&b, "\n\nclass %s:\n", c.name)
		b.WriteString("    def _perform(self, step: dict[str, object]) -> object:\n        raise NotImplementedError\n")
		for _, m := range c.methods {
			pyMethod(&b, m)
		}
	}
	return b.String()
}

func pyMethod(b *strings.Builder, m method) {
	result := map[string]string{"": "None", "mail": "Message", "page": "Page", "line": "Evidence", "value": "Any", "output": "str"}[m.gives]
	if m.mayGiveNothing() {
		result += " | None"
	}
	keys, short := "**keys: Unpack[options."+m.options+"]", "short: "+m.short+", /"
	parameters, step := keys, "keys"
	b.WriteString("\n")
	if m.options == "" {
		parameters, step = short, "short"
	} else if m.short != "" {
		for _, form := range []string{short, keys} {
			fmt.Fprintf(b, "    @overload\n    def %s(self, %s) -> %s: ...\n", m.name, form, result)
		}
		parameters, step = "*short: Any, **keys: Any", "either(short, keys)"
	}
	call := fmt.Sprintf("self._perform({%q: %s})", m.key, step)
	if m.gives != "" {
		call = fmt.Sprintf("return cast(%q, %s)", result, call)
	}
	fmt.Fprintf(b, "    def %s(self, %s) -> %s:\n        \"\"%q\"\"\n        %s\n", m.name, parameters, result, m.doc, call)
}
