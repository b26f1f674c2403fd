package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
)

// TLS holds the flags of a command that can serve HTTPS.
type TLS struct {
	TLSCert string `name:"tls-cert" env:"BRIDLE_TLS_CERT" and:"tls" placeholder:"FILE" help:"Serve HTTPS with this certificate chain, in PEM."`
	TLSKey  string `name:"tls-key" env:"BRIDLE_TLS_KEY" and:"tls" placeholder:"FILE" help:"Its private key."`
}

func resolve(listen string) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w; write it as 127.0.0.1:8470", err)
	}
	return address, nil
}

func (t TLS) listen(address *net.TCPAddr, log *slog.Logger) (_ net.Listener, url string, _ error) {
	var config *tls.Config
	if t.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(t.TLSCert, t.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
	}
	if !address.IP.IsLoopback() {
		log.Warn("API keys cross the network in the clear; use --tls-cert, or a proxy that ends TLS")
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// untilSignal returns a context that ends when the process is asked to. A second signal ends it at once.
func (a *app) untilSignal() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(a.ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
