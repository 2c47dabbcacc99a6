package main

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/server"
)

const callTimeout = 5 * time.Minute

// remote holds the flags of every command that talks to a server.
type remote struct {
	Server string `default:"http://127.0.0.1:8080" placeholder:"URL" help:"The server (default: ${default})."`
	Key    string `placeholder:"SECRET" help:"An API key. For a server on this machine, the default is the admin key in --data."`
	Data   string `default:"freqcap-data" placeholder:"DIR" help:"The data folder of a server on this machine (default: ${default})."`
}

// connection returns the server's URL, and the key to send to it.
func (r *remote) connection() (*url.URL, string, error) {
	base, err := url.Parse(r.Server)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, "", errors.New("--server must be a URL such as http://127.0.0.1:8080")
	}
	if key := strings.TrimSpace(r.Key); key != "" {
		return base, key, nil
	}
	const hint = "give an API key with --key or FREQCAP_KEY"
	if address, _ := netip.ParseAddr(base.Hostname()); !address.IsLoopback() && base.Hostname() != "localhost" {
		return nil, "", errors.New(hint)
	}
	key, err := os.ReadFile(filepath.Join(r.Data, server.AdminKeyFile))
	if err != nil {
		return nil, "", fmt.Errorf("%s, or name the server's data folder with --data (%w)", hint, err)
	}
	return base, strings.TrimSpace(string(key)), nil
}

// segment escapes a value for a path, in which dots alone would mean something else.
func segment(value string) string { return strings.ReplaceAll(url.PathEscape(value), ".", "%2E") }

// typed is a body with its content type.
type typed struct {
	contentType string
	data        []byte
}

// call makes one request. A []byte or typed body is sent as it is, and any other but nil as JSON. The answer is
// read into a *[]byte as it is, and into anything else as JSON. An error from the server is a *client.Problem.
func (r *remote) call(ctx context.Context, method, path string, query url.Values, body, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := r.request(ctx, method, path, query, body)
	if err != nil {
		return err
	}
	// Following a redirect would turn a write into a GET, and report it as done.
	web := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := web.Do(request)
	if errors.Is(ctx.Err(), context.Canceled) && err != nil {
		return fmt.Errorf("interrupted before %s answered; a change that was sent may still be made", request.URL.Host)
	} else if err != nil {
		return fmt.Errorf("no answer from %s; is freqcap serve running there? (%w)", request.URL.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("the answer from %s broke off: %w", request.URL.Host, err)
	}
	raw, wantsRaw := into.(*[]byte)
	problem := &client.Problem{}
	switch ok := response.StatusCode/100 == 2; {
	case ok && wantsRaw:
		*raw = answer
		return nil
	case ok && json.Unmarshal(answer, into) == nil:
		return nil
	case json.Unmarshal(answer, problem) == nil && problem.Detail != "":
		return problem
	}
	return fmt.Errorf("%s answered %s, but not as freqcap does; check --server", request.URL.Host, response.Status)
}

func (r *remote) request(ctx context.Context, method, path string, query url.Values, body any) (*http.Request, error) {
	base, key, err := r.connection()
	if err != nil {
		return nil, err
	}
	var payload typed
	switch body := body.(type) {
	case nil:
	case typed:
		payload = body
	case []byte:
		payload.data = body
	default:
		payload.contentType = "application/json"
		if payload.data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	address := base.JoinPath(path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(payload.data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	if payload.contentType != "" {
		request.Header.Set("Content-Type", payload.contentType)
	}
	return request, nil
}
