package htmlcheck

import "strings"

// attributes are those that the data knows.
var attributes = strings.Fields(`align aria-describedby aria-hidden aria-label aria-labelledby aria-live background cellpadding
	cellspacing dir height hidden lang loading popover required role sizes srcset target usemap valign width`)

// shorthands stand for those of their longhands that the data lacks. The longer come first.
var shorthands = strings.Fields(`border-image border-inline border-block border margin padding animation transition outline
	overflow grid-template scroll-snap column`)

// aliases gives the slug of each name that has none of its own.
var aliases = spread(map[string]string{
	"html-h1-h6":                   "html-h1 html-h2 html-h3 html-h4 html-h5 html-h6",
	"html-lists":                   "html-ul html-ol html-dl",
	"html-image-maps":              "html-map html-usemap",
	"html-loading-attribute":       "html-loading",
	"html-srcset":                  "html-sizes",
	"image-jpg":                    "image-jpeg",
	"image-tiff":                   "image-tif",
	"image-heif":                   "image-heic",
	"css-left-right-top-bottom":    "css-left css-right css-top css-bottom",
	"css-gap":                      "css-row-gap css-column-gap",
	"css-block-inline-size":        "css-block-size",
	"css-column-layout-properties": "css-column css-columns",
	"css-border-inline-block":      "css-border-inline css-border-block",
	"css-margin-inline-block":      "css-margin-inline css-margin-block",
	"css-margin-inline-start-end":  "css-margin-inline-start css-margin-inline-end",
	"css-margin-block-start-end":   "css-margin-block-start css-margin-block-end",
	"css-padding-inline-block":     "css-padding-inline css-padding-block",
	"css-padding-inline-start-end": "css-padding-inline-start css-padding-inline-end",
	"css-padding-block-start-end":  "css-padding-block-start css-padding-block-end",
	"html-semantics": "html-article html-aside html-details html-figcaption html-figure html-footer html-header html-main " +
		"html-mark html-nav html-section html-summary html-time",
})

var functions = spread(map[string]string{
	"css-unit-calc":           "calc",
	"css-function-clamp":      "clamp",
	"css-function-light-dark": "light-dark",
	"css-function-max":        "max",
	"css-function-min":        "min",
	"css-linear-gradient":     "linear-gradient",
	"css-radial-gradient":     "radial-gradient",
	"css-conic-gradient":      "conic-gradient",
	"css-modern-color":        "lch oklch lab oklab",
	"css-rgb":                 "rgb",
	"css-rgba":                "rgba",
	"css-variables":           "var",
})

var keywords = spread(map[string]string{
	"css-intrinsic-size": "fit-content min-content max-content",
	"css-unit-initial":   "initial",
	"css-sytem-ui":       "system-ui ui-serif ui-sans-serif ui-rounded ui-monospace", // so the data spells it
})

var selectorMarks = map[string]string{
	".": "css-selector-class", "[": "css-selector-attribute", "*": "css-selector-universal",
	">": "css-selector-child", "+": "css-selector-adjacent-sibling", "~": "css-selector-general-sibling",
}

// spread turns lists of names by slug into slugs by name.
func spread(names map[string]string) map[string]string {
	slugs := map[string]string{}
	for slug, list := range names {
		for name := range strings.FieldsSeq(list) {
			slugs[name] = slug
		}
	}
	return slugs
}
