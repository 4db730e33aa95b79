package thumbnail

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func filled(width, height int, fill color.Color) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Rect, image.NewUniform(fill), image.Point{}, draw.Src)
	return picture
}

func asPNG(t *testing.T, picture image.Image) []byte {
	t.Helper()
	var out bytes.Buffer
	testkit.Must(t, png.Encode(&out, picture))
	return out.Bytes()
}

// darkAt says whether a thumbnail is dark in its middle, at its left edge and at its top edge.
func darkAt(t *testing.T, thumbnail []byte) (dark [3]bool) {
	t.Helper()
	picture, err := jpeg.Decode(bytes.NewReader(thumbnail))
	testkit.Must(t, err)
	testkit.Equal(t, "size", picture.Bounds().Size(), image.Pt(Width, Height))
	for i, at := range []image.Point{{Width / 2, Height / 2}, {0, Height / 2}, {Width / 2, 0}} {
		dark[i] = color.GrayModel.Convert(picture.At(at.X, at.Y)).(color.Gray).Y < 128
	}
	return dark
}

func TestAnImageCoversTheThumbnailOrIsShownWhole(t *testing.T) {
	for name, c := range map[string]struct {
		picture image.Image
		dark    [3]bool
	}{
		"large":       {filled(400, 900, color.Black), [3]bool{true, true, true}},
		"small":       {filled(40, 40, color.Black), [3]bool{true, false, false}},
		"banner":      {filled(600, 60, color.Black), [3]bool{true, true, false}},
		"tall":        {filled(60, 600, color.Black), [3]bool{true, false, true}},
		"transparent": {filled(400, 400, color.Transparent), [3]bool{}},
	} {
		thumbnail, err := Make(t.Context(), asPNG(t, c.picture))
		testkit.Must(t, err)
		testkit.Equal(t, name, darkAt(t, thumbnail), c.dark)
	}
}

func TestWhatCannotBeDrawnIsBlankAndSaysWhy(t *testing.T) {
	var huge bytes.Buffer
	testkit.Must(t, gif.Encode(&huge, filled(1, 1, color.Black), nil))
	binary.LittleEndian.PutUint32(huge.Bytes()[6:], 0xffff_ffff)
	sound := asPNG(t, filled(400, 400, color.Black))
	ended, end := context.WithCancel(t.Context())
	end()
	for why, c := range map[string]struct {
		ctx  context.Context
		data []byte
	}{
		"unknown format":        {t.Context(), []byte("%PDF-1.7")},
		"png":                   {t.Context(), sound[:len(sound)/2]},
		"65535 by 65535 pixels": {t.Context(), huge.Bytes()},
		"canceled":              {ended, sound},
	} {
		thumbnail, err := Make(c.ctx, c.data)
		testkit.Refused(t, err, why)
		testkit.Equal(t, why, darkAt(t, thumbnail), [3]bool{})
	}
}
