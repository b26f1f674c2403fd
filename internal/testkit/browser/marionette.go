package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"
)

// marionette is a connection in Firefox's own protocol for WebDriver's commands. A message is its length, a colon, and JSON.
type marionette struct {
	conn net.Conn
	in   *bufio.Reader
}

// parameters are those of a command, as the WebDriver standard names them.
type parameters map[string]any

func dialMarionette(port string) (*marionette, error) {
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return nil, err
	}
	m := &marionette{conn, bufio.NewReader(conn)}
	var greeting struct{}
	return m, m.read(&greeting)
}

func (m *marionette) read(into any) error {
	if err := m.conn.SetReadDeadline(time.Now().Add(2 * patience)); err != nil {
		return err
	}
	var length int
	if _, err := fmt.Fscanf(m.in, "%d:", &length); err != nil {
		return fmt.Errorf("reading from Firefox: %w", err)
	}
	message := make([]byte, length)
	if _, err := io.ReadFull(m.in, message); err != nil {
		return fmt.Errorf("reading from Firefox: %w", err)
	}
	return json.Unmarshal(message, into)
}

// call runs a command, and decodes its value into a pointer, or drops it for nil.
func (m *marionette) call(command string, with parameters, value any) error {
	const request, id = 0, 1 // One command runs at a time, so one id serves.
	message, err := json.Marshal([]any{request, id, command, with})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(m.conn, "%d:%s", len(message), message); err != nil {
		return err
	}
	var failure struct{ Error, Message string }
	result := struct{ Value any }{value}
	if err := m.read(&[]any{nil, nil, &failure, &result}); err != nil {
		return err
	}
	if failure.Error != "" {
		return fmt.Errorf("%s: %s: %s", command, failure.Error, failure.Message)
	}
	return nil
}
