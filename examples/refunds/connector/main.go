// Connector stands for the system that issues store credit. It would hold that system's
// credentials, and it acts on Bridle's permits alone, so the agent needs none.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/bridle/bridle/client"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8471", "where to listen")
	key := flag.String("key", "", "the log's public key, from `bridle audit key`")
	flag.Parse()

	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	url := fmt.Sprintf("http://%s/credit", listener.Addr())
	gate, err := client.NewGate(url, *key)
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /credit", func(w http.ResponseWriter, r *http.Request) {
		release, err := gate.Admit(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		log.Printf("issuing credit for record %d: %q", release.Record, release.Parameters)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"voucher": fmt.Sprint("V-", release.Record)})
	})
	fmt.Println(url)
	log.Fatal((&http.Server{ReadTimeout: 10 * time.Second}).Serve(listener))
}
