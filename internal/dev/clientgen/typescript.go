package clientgen

import (
	"fmt"
	"slices"
	"strings"
)

var typeScript = language{
	text: "string", integer: "number", number: "number", boolean: "boolean", json: "unknown",
	list: "%s[]", sequence: "ReadonlyArray<%s>", table: "Record<string, %s>", literal: "'%s'",
}

// TypeScript returns the generated files of clients/js/src by name.
func TypeScript(schema []byte) (map[string]string, error) {
	in, err := readInputs(schema, typeScript)
	if err != nil {
		return nil, err
	}
	results := readResults(typeScript)
	var verbatim []string
	for _, o := range results {
		for _, f := range o.fields {
			if f.typ == typeScript.json {
				verbatim = append(verbatim, "'"+f.key+"'")
			}
		}
	}
	slices.Sort(verbatim)
	head := "// " + notice + "\n"
	return map[string]string{
		"options.ts": head + "\nimport type { Duration, Patterns, Text, TextList, TextMap } from '../values.js';\n" + interfaces(in.objects),
		"results.ts": head + interfaces(results),
		"steps.ts":   head + tsClasses(in.classes()),
		"shapes.ts": head + fmt.Sprintf(`
/** How each key of the settings and steps is converted. The key "" is for a short form. */
export const shapes: Record<string, Record<string, string>> = %s;

/** The keys of results that hold the application's own JSON. */
export const verbatim = [%s];
`, in.shapes(), strings.Join(slices.Compact(verbatim), ", ")),
	}, nil
}

func camel(key string) string { return key[:1] + pascal(key)[1:] }

func tsDoc(text string) string {
	if text == "" {
		return ""
	}
	return "  /** " + strings.ReplaceAll(text, "*/", `*\/`) + " */\n"
}

func interfaces(objects []object) string {
	var b strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&b, "\nexport interface %s {\n", o.name)
		for _, f := range o.fields {
			if f.required {
				fmt.Fprintf(&b, "%s  %s: %s;\n", tsDoc(f.doc), camel(f.key), f.typ)
			} else {
				fmt.Fprintf(&b, "%s  %s?: %s | undefined;\n", tsDoc(f.doc), camel(f.key), f.typ)
			}
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func tsClasses(classes []class) string {
	returns := map[string]string{"": "void", "mail": "Message", "page": "Page", "line": "Evidence", "value": "unknown", "output": "string"}
	var b strings.Builder
	b.WriteString(`
import type { Message, Page } from '../found.js';
import type { Duration, Text, TextList } from '../values.js';
import type * as options from './options.js';
import type { Evidence } from './results.js';
`)
	for _, c := range classes {
		fmt.Fprintf(&b, "\nexport abstract class %s {\n", c.name)
		b.WriteString("  protected abstract perform(step: options.Step): Promise<unknown>;\n")
		for _, m := range c.methods {
			parameter, result := "step: "+m.typ, returns[m.gives]
			if m.options != "" {
				parameter = "step: options." + m.typ
			}
			if m.bare {
				parameter += " = {}"
			}
			if m.mayGiveNothing() {
				result += " | undefined"
			}
			fmt.Fprintf(&b, "\n%s  %s(%s): Promise<%s> {\n", tsDoc(m.doc), camel(m.name), parameter, result)
			fmt.Fprintf(&b, "    return this.perform({ %s: step }) as Promise<%s>;\n  }\n", camel(m.key), result)
		}
		b.WriteString("}\n")
	}
	return b.String()
}
