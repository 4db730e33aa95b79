package web

import "context"

// Session is one person's real browser, with their cookies and storage.
type Session interface {
	NewTab(ctx context.Context) (Tab, error)
	// Picture shows a mail's HTML, with no scripts and no remote loads, and takes a screenshot.
	Picture(ctx context.Context, html string) ([]byte, error)
	// Close closes the session's tabs.
	Close()
}

// Tab is a page in a real browser.
type Tab interface {
	// Visit and Submit return once the requests that they set off have been answered.
	Visit(ctx context.Context, url string) error
	Submit(ctx context.Context, form *Form) error
	// Look returns the page as it is now.
	Look(ctx context.Context) (*Page, error)
	Screenshot(ctx context.Context) ([]byte, error)
}
