package azurecloud

// Service names one of the Cloud's four servers.
type Service string

// The services that a Hook sees.
const (
	ARM   Service = "arm"
	Entra Service = "entra"
	Blob  Service = "blob"
	Graph Service = "graph"
)

// Request is what a Hook is told about a request.
type Request struct {
	Service Service
	Method  string
	Path    string
	// ClientID is the application that the bearer token names, if there is one.
	ClientID string
}

// Fault is a way for a request to fail.
type Fault struct {
	// Status is the reply's status; 0 drops the connection.
	Status int    `json:"status"`
	Code   string `json:"code"`
	// After lets the request take effect first.
	After bool `json:"after"`
	// Operation accepts the request and fails its long-running operation with Code. A request
	// that starts no operation is served as usual.
	Operation bool `json:"operation"`
	// RetryAfter is sent as the Retry-After header, in seconds.
	RetryAfter int `json:"retryAfter"`
}

// Hook is called, concurrently, before each request is served. It returns nil to let it pass.
type Hook func(Request) *Fault
