package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
)

const floorSMTP, floorHTTP = "BENCH_FLOOR_SMTP", "BENCH_FLOOR_HTTP"

// floor is this program as a server that only answers. It shows what the round trips and the client cost, which no server can save.
func (b *bench) floor() program {
	self, _ := os.Executable() // without it, the program does not start
	return program{self, func(smtp, http, _ string) (_, _ []string) {
		return nil, []string{floorSMTP + "=" + smtp, floorHTTP + "=" + http}
	}, false}
}

func serveFloorIfAsked() {
	if os.Getenv(floorSMTP) == "" {
		return
	}
	listener, err := net.Listen("tcp", os.Getenv(floorSMTP))
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go acceptAnything(conn)
		}
	}()
	log.Fatal(http.ListenAndServe(os.Getenv(floorHTTP), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		subject, _, _ := strings.Cut(r.FormValue("query"), "@")
		fmt.Fprintf(w, `{"messages":[{"Subject":%q}]}`, subject)
	})))
}

func acceptAnything(conn net.Conn) {
	defer conn.Close()
	io.WriteString(conn, "220 ready\r\n")
	lines, inBody := bufio.NewScanner(conn), false
	lines.Buffer(make([]byte, 16<<10), 0)
	for lines.Scan() {
		switch {
		case inBody && string(lines.Bytes()) != ".":
		case string(lines.Bytes()) == "DATA":
			inBody = true
			io.WriteString(conn, "354 go on\r\n")
		default:
			inBody = false
			io.WriteString(conn, "250 ok\r\n")
		}
	}
}
