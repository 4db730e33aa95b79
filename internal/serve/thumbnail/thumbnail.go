// Package thumbnail makes small pictures of attached images, at a bounded cost.
package thumbnail

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	_ "image/gif" // to decode GIF
	"image/jpeg"
	_ "image/png" // to decode PNG
	"io"

	_ "golang.org/x/image/bmp" // to decode BMP
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // to decode WebP
)

// The size is that of Mailpit's thumbnails.
const (
	Width  = 180
	Height = 120
)

// MaxPixels admits a phone's photo. A few bytes can claim to be an image of any size.
const MaxPixels = 25_000_000

// Make returns a JPEG of an image. If it cannot, the JPEG is blank and the error says why.
func Make(ctx context.Context, data []byte) ([]byte, error) {
	canvas := image.NewRGBA(image.Rect(0, 0, Width, Height))
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	picture, err := decode(ctx, data)
	if err == nil {
		paint(canvas, picture)
	}
	var out bytes.Buffer
	_ = jpeg.Encode(&out, canvas, nil) // a buffer takes everything
	return out.Bytes(), err
}

func decode(ctx context.Context, data []byte) (image.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if size.Width < 1 || size.Height < 1 || size.Width > MaxPixels/size.Height {
		return nil, fmt.Errorf("the image has %d by %d pixels: the limit is %d in all", size.Width, size.Height, MaxPixels)
	}
	picture, _, err := image.Decode(sipper{ctx, bytes.NewReader(data)})
	return picture, cmp.Or(ctx.Err(), err)
}

// sipper gives a decoder a little at a time, so that it stops soon after the context ends.
type sipper struct {
	ctx context.Context
	io.Reader
}

func (s sipper) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Reader.Read(p[:min(len(p), 256)])
}

// paint fills the canvas with the middle of a picture that covers it, and shows any other picture whole.
func paint(canvas *image.RGBA, picture image.Image) {
	from, to := picture.Bounds(), canvas.Rect
	switch size := from.Size(); {
	case size.X >= Width && size.Y >= Height:
		from = centred(fitted(to.Size(), size), from)
	case size.X > Width || size.Y > Height:
		to = centred(fitted(size, to.Size()), to)
	default:
		draw.Draw(canvas, centred(size, to), picture, from.Min, draw.Over)
		return
	}
	// The first step costs the same for any picture, and the second smooths it.
	coarse := image.NewRGBA(image.Rectangle{Max: to.Size().Mul(4)})
	draw.ApproxBiLinear.Scale(coarse, coarse.Rect, picture, from, draw.Src, nil)
	draw.BiLinear.Scale(canvas, to, coarse, coarse.Rect, draw.Over, nil)
}

// fitted returns the largest size of a shape that fits in a box.
func fitted(shape, box image.Point) image.Point {
	scale := min(float64(box.X)/float64(shape.X), float64(box.Y)/float64(shape.Y))
	return image.Pt(max(1, int(float64(shape.X)*scale+0.5)), max(1, int(float64(shape.Y)*scale+0.5)))
}

func centred(size image.Point, in image.Rectangle) image.Rectangle {
	return image.Rectangle{Max: size}.Add(in.Min.Add(in.Size().Sub(size).Div(2)))
}
