package web

import "context"

// Tab is a page in a real browser.
type Tab interface {
	// Visit and Submit return once the page that they lead to has loaded.
	Visit(ctx context.Context, url string) error
	Submit(ctx context.Context, form *Form) error
	// Look returns the page as it is now.
	Look(ctx context.Context) (*Page, error)
	Screenshot(ctx context.Context) ([]byte, error)
	// Picture shows a mail's HTML, with no scripts and no remote loads, and takes a screenshot.
	Picture(ctx context.Context, html string) ([]byte, error)
	Close()
}
