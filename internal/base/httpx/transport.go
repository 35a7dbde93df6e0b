package httpx

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"
)

// NewTransport keeps enough idle connections that a bulk read reuses them instead of dialling for each file.
func NewTransport(connectTimeout, replyTimeout time.Duration, idle int) *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout, KeepAlive: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:     true,
		TLSHandshakeTimeout:   max(connectTimeout, 10*time.Second),
		ResponseHeaderTimeout: replyTimeout,
		ExpectContinueTimeout: time.Second,
		MaxIdleConnsPerHost:   idle,
		IdleConnTimeout:       15 * time.Second, // S3 drops a connection after about 20 idle seconds
	}
}

// Direct returns a copy of client that follows no redirect. Following one would send a change a second time,
// and take credentials to an address that the user did not give.
func Direct(client *http.Client) *http.Client {
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &direct
}

// DirectOr is Direct for the caller's client or, if that is nil, for one on own. release closes own's idle connections.
func DirectOr(given *http.Client, own *http.Transport) (_ *http.Client, release func()) {
	return Direct(cmp.Or(given, &http.Client{Transport: own})), own.CloseIdleConnections
}

// NeverLeft reports whether a request failed while its connection was being made, so that no server has seen it.
func NeverLeft(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect") ||
		errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch)
}

// TurnedAway reports whether an object store's status proves that a request had no effect.
func TurnedAway(status int) bool {
	const clientLeft = 499 // Google's word for a request that was cancelled on its way
	return status >= 300 && status < clientLeft && status != http.StatusRequestTimeout || status == http.StatusNotImplemented
}

// Transient reports whether a status may be gone on the next attempt.
func Transient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}
