package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Signal is a kind of telemetry, as its variables spell it.
type Signal string

// The signals.
const (
	Traces Signal = "TRACES"
	Logs   Signal = "LOGS"
)

const prefix = "OTEL_EXPORTER_OTLP_"

// setting returns the signal's own variable if that is set, and otherwise the general one.
func (s Signal) setting(option string) (variable, text string) {
	variable = prefix + string(s) + "_" + option
	if os.Getenv(variable) == "" {
		variable = prefix + option
	}
	return variable, strings.TrimSpace(os.Getenv(variable))
}

func (s Signal) wanted() bool {
	exporters := map[Signal]string{Traces: os.Getenv("OTEL_TRACES_EXPORTER"), Logs: os.Getenv("OTEL_LOGS_EXPORTER")}[s]
	chosen := exporters == "" || strings.Contains(strings.ToLower(exporters), "otlp")
	_, endpoint := s.setting("ENDPOINT")
	return endpoint != "" && chosen && !strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true")
}

// FromEnvironment returns the collector that OpenTelemetry's variables name for a signal, or nil. An error quotes no value.
func FromEnvironment(s Signal) (*Collector, error) {
	if !s.wanted() {
		return nil, nil
	}
	c := &Collector{client: http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	err := errors.Join(c.readEndpoint(s), c.readEncoding(s), c.readTimeout(s), c.readTLS(s), c.readHeaders(s), c.readResource())
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Collector) readEndpoint(s Signal) error {
	variable, text := s.setting("ENDPOINT")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("%s must be a URL such as http://localhost:4318", variable)
	}
	if variable == prefix+"ENDPOINT" {
		u = u.JoinPath("v1", strings.ToLower(string(s)))
	}
	c.url, c.Host = u.String(), u.Host
	return nil
}

// readEncoding lets http/protobuf pass, since a collector takes JSON at the same address.
func (c *Collector) readEncoding(s Signal) error {
	if variable, text := s.setting("PROTOCOL"); text != "" && !strings.HasPrefix(strings.ToLower(text), "http/") {
		return fmt.Errorf("%s must be http/json, with the collector's HTTP port, which is usually 4318", variable)
	}
	variable, text := s.setting("COMPRESSION")
	c.gzip = strings.EqualFold(text, "gzip")
	if text != "" && !c.gzip && !strings.EqualFold(text, "none") {
		return fmt.Errorf("%s must be gzip or none", variable)
	}
	return nil
}

// longestTimeout stands in for none, which would let one request stop all export.
const longestTimeout = 2 * time.Minute

func (c *Collector) readTimeout(s Signal) error {
	variable, text := s.setting("TIMEOUT")
	millis, err := strconv.ParseUint(cmp.Or(text, "10000"), 10, 32)
	if err != nil {
		return fmt.Errorf("%s must be a number of milliseconds", variable)
	}
	c.client.Timeout = min(cmp.Or(time.Duration(millis)*time.Millisecond, longestTimeout), longestTimeout)
	return nil
}

func (c *Collector) readTLS(s Signal) error {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	c.client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: time.Minute}
	if variable, file := s.setting("CERTIFICATE"); file != "" {
		text, err := os.ReadFile(file)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return fmt.Errorf("%s must name a file of certificates in PEM that can be read", variable)
		}
	}
	chainVariable, chain := s.setting("CLIENT_CERTIFICATE")
	keyVariable, key := s.setting("CLIENT_KEY")
	if chain == "" && key == "" {
		return nil
	}
	own, err := tls.LoadX509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("%s and %s must name the files of a certificate and its key, in PEM", chainVariable, keyVariable)
	}
	config.Certificates = []tls.Certificate{own}
	return nil
}

func (c *Collector) readHeaders(s Signal) error {
	given, err := pairs(s.setting("HEADERS"))
	c.header = http.Header{"User-Agent": {"Bridle"}}
	for name, text := range given {
		c.header.Set(name, text)
	}
	return err
}

func (c *Collector) readResource() error {
	given, err := pairs("OTEL_RESOURCE_ATTRIBUTES", os.Getenv("OTEL_RESOURCE_ATTRIBUTES"))
	given["service.name"] = cmp.Or(os.Getenv("OTEL_SERVICE_NAME"), given["service.name"], "bridle")
	for _, key := range slices.Sorted(maps.Keys(given)) {
		c.resource.Attributes.String(key, given[key])
	}
	return err
}

// pairs reads a list such as a=1,b=x%20y.
func pairs(variable, list string) (map[string]string, error) {
	all := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, encoded, ok := strings.Cut(pair, "=")
		text, err := url.PathUnescape(strings.TrimSpace(encoded))
		if !ok || err != nil || strings.TrimSpace(key) == "" {
			return all, fmt.Errorf("%s must be a list such as a=1,b=2, with its values %%-encoded", variable)
		}
		all[strings.TrimSpace(key)] = text
	}
	return all, nil
}

// A sampler says which spans are sent.
type sampler struct {
	followsParent bool
	ratio         float64
}

func readSampler() (s sampler, err error) {
	name := strings.ToLower(cmp.Or(os.Getenv("OTEL_TRACES_SAMPLER"), "parentbased_always_on"))
	name, s.followsParent = strings.CutPrefix(name, "parentbased_")
	switch name {
	case "always_on":
		s.ratio = 1
	case "always_off":
	case "traceidratio":
		s.ratio, err = strconv.ParseFloat(cmp.Or(os.Getenv("OTEL_TRACES_SAMPLER_ARG"), "1"), 64)
		if inRange := s.ratio >= 0 && s.ratio <= 1; err != nil || !inRange {
			return s, errors.New("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")
		}
	default:
		return s, errors.New("OTEL_TRACES_SAMPLER must be always_on, always_off or traceidratio, or one of those after parentbased_")
	}
	return s, nil
}

// takes goes by the last 56 bits of the trace's id, which are its random ones, so that replicas agree.
func (s sampler) takes(trace string, p parent) bool {
	if s.followsParent && p.trace != "" {
		return p.flags&sampled != 0
	}
	random, _ := strconv.ParseUint(trace[18:], 16, 64) // It is hex.
	return random >= uint64((1-s.ratio)*(1<<56))
}
