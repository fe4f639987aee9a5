package azurecloud

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// HTTPClient returns a client that trusts the Cloud's certificate and reaches loopback only.
func (c *Cloud) HTTPClient() *http.Client { return c.client }

// ClientOptions aims an Azure SDK client or credential at the Cloud. Credentials also need
// DisableInstanceDiscovery.
func (c *Cloud) ClientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{
		Transport: c.client,
		Cloud: cloud.Configuration{
			ActiveDirectoryAuthorityHost: c.AuthorityHost,
			Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
				cloud.ResourceManager: {Endpoint: c.ARMEndpoint, Audience: c.ARMEndpoint},
			},
		},
	}
}

// Credential signs in as p.
func (c *Cloud) Credential(p Principal) (azcore.TokenCredential, error) {
	return azidentity.NewClientSecretCredential(c.TenantID, p.ClientID, p.ClientSecret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: c.ClientOptions(), DisableInstanceDiscovery: true})
}

// loopbackHost decides by the host as written, so that not even a name lookup leaves the machine.
func loopbackHost(host string) (string, error) {
	if host == "localhost" {
		return "127.0.0.1", nil
	}
	if !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("the sandbox connects to loopback addresses only, not to %s", host)
	}
	return host, nil
}

func loopbackClient(authorities *x509.CertPool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			host, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			if host, err = loopbackHost(host); err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
		},
	}}
}

func (c *Cloud) makeCertificate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "hcpkit Azure stand-in"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"localhost"},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	c.CAPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	c.config.Certificate = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	if c.config.CAs == nil {
		c.config.CAs = x509.NewCertPool()
	}
	c.config.CAs = c.config.CAs.Clone()
	c.config.CAs.AppendCertsFromPEM(c.CAPEM)
	return nil
}
