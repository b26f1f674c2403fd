package share

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
)

// Conns bounds the connections that have no admitted request, since each takes memory and a file whether or not it has a key.
// Those that have never had one are counted apart, so that strangers cannot close the connections that agents keep.
type Conns struct {
	most int

	mu sync.Mutex
	// fresh and idle hold net.Conns, the longest unused first.
	fresh, idle list.List
	places      map[net.Conn]listed
}

type listed struct {
	in *list.List
	at *list.Element
}

type connKey struct{}

// Limit has a server keep at most so many connections of each of the two sorts, and close the oldest. It sets ConnContext and ConnState.
func Limit(server *http.Server, most int) *Conns {
	c := &Conns{most: most, places: map[net.Conn]listed{}}
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			c.add(conn, &c.fresh)
		case http.StateIdle:
			c.add(conn, &c.idle)
		case http.StateClosed, http.StateHijacked:
			c.remove(conn)
		case http.StateActive:
		}
	}
	return c
}

// Keep spares the connection of a request that has been admitted, until Release. A nil Conns does nothing.
func (c *Conns) Keep(r *http.Request) {
	if conn, ok := r.Context().Value(connKey{}).(net.Conn); ok && c != nil {
		c.remove(conn)
	}
}

// Release is called as the handler returns. The client can still stall the end of its body or of the answer, so idleness comes too late.
func (c *Conns) Release(r *http.Request) {
	if conn, ok := r.Context().Value(connKey{}).(net.Conn); ok && c != nil {
		c.add(conn, &c.idle)
	}
}

// add lists a connection as the newest: where it is listed already, or else in a list.
func (c *Conns) add(conn net.Conn, in *list.List) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if place, ok := c.places[conn]; ok {
		place.in.MoveToBack(place.at)
		return
	}
	c.places[conn] = listed{in, in.PushBack(conn)}
	if in.Len() > c.most {
		oldest := in.Remove(in.Front()).(net.Conn)
		delete(c.places, oldest)
		go func() { _ = oldest.Close() }() // Closing TLS writes, and so may block.
	}
}

func (c *Conns) remove(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if place, ok := c.places[conn]; ok {
		place.in.Remove(place.at)
		delete(c.places, conn)
	}
}
