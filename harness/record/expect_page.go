package record

// PageExpectation is what a step asked of the last of [Step.Pages].
type PageExpectation struct {
	// Status is 0 for any 2xx, and -1 for any at all.
	Status  int    `json:"status,omitempty"`
	LandsOn string `json:"lands_on,omitempty"`
	Sees    string `json:"sees,omitempty"`
	NotSees string `json:"not_sees,omitempty"`
	// Cut says that the record lacks some of the text that was seen.
	Cut bool `json:"cut,omitempty"`
}
