package memnet

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/nettest"
)

func pair() (client, server net.Conn, stop func(), err error) {
	var n Network
	l, err := n.Listen("")
	if err != nil {
		return nil, nil, nil, err
	}
	defer l.Close()
	if client, err = n.Dial(context.Background(), "tcp", l.Addr().String()); err != nil {
		return nil, nil, nil, err
	}
	server, err = l.Accept()
	return client, server, func() { client.Close(); server.Close() }, err
}

func TestConnKeepsTheContractOfNetConn(t *testing.T) { nettest.TestConn(t, pair) }

func TestWaitingLetsTheBubblesClockRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _, stop, _ := pair()
		defer stop()
		began := time.Now()
		_ = client.SetDeadline(began.Add(72 * time.Hour))
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) != 72*time.Hour {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestWriterLearnsThatItWasNotRead(t *testing.T) {
	for _, reads := range []bool{true, false} {
		client, server, _, _ := pair()
		_, _ = server.Write([]byte("250"))
		if reads {
			_, _ = io.ReadFull(client, make([]byte, 3))
		}
		client.Close()
		if _, err := server.Write(nil); (err == nil) != reads {
			t.Errorf("read %v, and an empty write gives %v", reads, err)
		}
	}
}

func TestOnlyAListenerCanBeDialled(t *testing.T) {
	var n Network
	l, _ := n.Listen("localhost:25")
	if _, err := n.Listen(":25"); err == nil {
		t.Error("the port was taken twice")
	}
	if _, err := n.Dial(t.Context(), "tcp", "mail.example.test:25"); !errors.Is(err, ErrRefused) {
		t.Errorf("another host: %v", err)
	}
	l.Close()
	if _, err := n.Dial(t.Context(), "tcp", "127.0.0.1:25"); !errors.Is(err, ErrRefused) {
		t.Errorf("a closed port: %v", err)
	}
	if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("accept: %v", err)
	}
}
