// Echo answers each request with its body, at the address that it is given. It shows what net/http and the load cost alone.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The caller checks what comes back.
		_, _ = w.Write(body)
	})
	server := http.Server{Addr: os.Args[1], ReadHeaderTimeout: time.Minute, Handler: echo}
	log.Fatal(server.ListenAndServe())
}
