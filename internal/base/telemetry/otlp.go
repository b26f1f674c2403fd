package telemetry

import (
	"strconv"
	"time"
)

// These types are OTLP's messages in its JSON encoding: ids in hex, enums as numbers, and 64-bit integers as strings.

// An Attribute is a name and a value.
type Attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

type value struct {
	String string `json:"stringValue,omitzero"`
	Int    string `json:"intValue,omitzero"`
	Bool   bool   `json:"boolValue,omitzero"`
	Array  *array `json:"arrayValue,omitzero"`
}

type array struct {
	Values []value `json:"values"`
}

// Attributes leave out what is empty, zero or false.
type Attributes []Attribute

func (a *Attributes) add(key string, v value) {
	if v != (value{}) {
		*a = append(*a, Attribute{key, v})
	}
}

// String adds a text.
func (a *Attributes) String(key, text string) { a.add(key, value{String: text}) }

// Bool adds a flag.
func (a *Attributes) Bool(key string, is bool) { a.add(key, value{Bool: is}) }

// Int adds a number.
func (a *Attributes) Int(key string, n int64) {
	if n != 0 {
		*a = append(*a, Int(key, n))
	}
}

// Int returns a number, even 0.
func Int(key string, n int64) Attribute { return Attribute{key, value{Int: strconv.FormatInt(n, 10)}} }

// Strings adds a list.
func (a *Attributes) Strings(key string, texts []string) {
	var list array
	for _, text := range texts {
		list.Values = append(list.Values, value{String: text})
	}
	if list.Values != nil {
		a.add(key, value{Array: &list})
	}
}

type resource struct {
	Attributes Attributes `json:"attributes"`
}

type scope struct {
	Name string `json:"name"`
}

var ownScope = scope{"bridle"}

type span struct {
	TraceID      string     `json:"traceId"`
	SpanID       string     `json:"spanId"`
	ParentSpanID string     `json:"parentSpanId,omitzero"`
	Name         string     `json:"name"`
	Kind         int        `json:"kind"`
	Start        int64      `json:"startTimeUnixNano,string"`
	End          int64      `json:"endTimeUnixNano,string"`
	Attributes   Attributes `json:"attributes"`
	Status       status     `json:"status,omitzero"`
}

type status struct {
	Code int `json:"code"`
}

const (
	kindServer  = 2
	statusError = 2
)

type traceRequest struct {
	ResourceSpans [1]struct {
		Resource   resource `json:"resource"`
		ScopeSpans [1]struct {
			Scope scope  `json:"scope"`
			Spans []span `json:"spans"`
		} `json:"scopeSpans"`
	} `json:"resourceSpans"`
}

func newTraceRequest(r resource, spans []span) (request traceRequest) {
	ours := &request.ResourceSpans[0]
	ours.Resource, ours.ScopeSpans[0].Scope, ours.ScopeSpans[0].Spans = r, ownScope, spans
	return request
}

// A Severity is how much an Event matters.
type Severity int

// The severities, as OTLP numbers them.
const (
	Info  Severity = 9
	Warn  Severity = 13
	Error Severity = 17
)

var severityTexts = map[Severity]string{Info: "INFO", Warn: "WARN", Error: "ERROR"}

// An Event is sent as one log record.
type Event struct {
	Time       time.Time
	Severity   Severity
	Name, Body string
	Attributes Attributes
}

type logRecord struct {
	Time         int64      `json:"timeUnixNano,string"`
	Observed     int64      `json:"observedTimeUnixNano,string"`
	Severity     Severity   `json:"severityNumber"`
	SeverityText string     `json:"severityText"`
	EventName    string     `json:"eventName"`
	Body         value      `json:"body"`
	Attributes   Attributes `json:"attributes"`
}

type logsRequest struct {
	ResourceLogs [1]struct {
		Resource  resource `json:"resource"`
		ScopeLogs [1]struct {
			Scope      scope       `json:"scope"`
			LogRecords []logRecord `json:"logRecords"`
		} `json:"scopeLogs"`
	} `json:"resourceLogs"`
}

func newLogsRequest(r resource, events []Event) (request logsRequest) {
	records, now := make([]logRecord, len(events)), time.Now().UnixNano()
	for i, e := range events {
		records[i] = logRecord{max(0, e.Time.UnixNano()), now, e.Severity, severityTexts[e.Severity], e.Name, value{String: e.Body}, e.Attributes}
	}
	ours := &request.ResourceLogs[0]
	ours.Resource, ours.ScopeLogs[0].Scope, ours.ScopeLogs[0].LogRecords = r, ownScope, records
	return request
}

// A response's counts may be numbers or strings.
type response struct {
	PartialSuccess struct {
		Spans count `json:"rejectedSpans"`
		Logs  count `json:"rejectedLogRecords"`
	} `json:"partialSuccess"`
}
