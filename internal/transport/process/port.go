package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the ranges that systems hand out for port 0 and for
// outgoing connections, so nothing takes one by chance before the program does.
const firstPort, portCount = 20000, 12000

// ReservePort returns a free TCP port for a program to listen on. Until it is
// released, no caller in any process gets the same one: the next UDP port is held as a lock.
func ReservePort() (port string, release func(), err error) {
	for range 200 {
		number := firstPort + 2*rand.IntN(portCount/2)
		var lock net.PacketConn
		if lock, err = net.ListenPacket("udp", "127.0.0.1:"+strconv.Itoa(number+1)); err != nil {
			continue
		}
		port = strconv.Itoa(number)
		if err = tryListening(port); err != nil {
			lock.Close()
			continue
		}
		return port, func() { lock.Close() }, nil
	}
	return "", nil, fmt.Errorf("no port from %d to %d is free: %w", firstPort, firstPort+portCount, err)
}

func tryListening(port string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	return listener.Close()
}
