package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const sound = `role: exchange
route-server-asn: 64496
root-key: root.key
tls: {certificate: /tls.crt, key: tls.key}
peer: {root-key: "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=", endpoint: "partner.example:443"}
`

func load(t *testing.T, text string) (Config, string, error) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "registry.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(filepath.Join(folder, "registry.yaml"))
	return c, folder, err
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	t.Setenv("IXWARD_DATABASE_URL", "postgres://db")
	for _, asn := range []string{"64496", "AS64496"} {
		c, folder, err := load(t, "\ufeff"+strings.NewReplacer("\n", "\r\n", "64496", asn).Replace("---\n"+sound+"---\n"))
		got := fmt.Sprint(err, c.RouteServerASN, c.Listen, c.DatabaseURL, c.RootKey, c.TLS)
		if want := fmt.Sprint(nil, 64496, ":8443", "postgres://db", folder+"/root.key", TLS{"/tls.crt", folder + "/tls.key", ""}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheOrderAndCaseOfSettingsDoNotMatter(t *testing.T) {
	c, _, err := load(t, sound+`peering-lans: ["2001:DB8::/64", 192.0.2.0/24, 192.0.2.0/24]
blackhole-next-hops: ["2001:db8:0::66", 192.0.2.66]`)
	if got := fmt.Sprint(c.settings(), err); got != "{64496 [192.0.2.0/24 2001:db8::/64] [192.0.2.66 2001:db8::66]} <nil>" {
		t.Error(got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for words, text := range map[string]string{
		"role must be":                                   "",
		"field listne not found":                         sound + "listne: x",
		"second YAML document":                           sound + "---\nlisten: 127.0.0.1:8443",
		"need tls.ca":                                    sound + "proxy-name: envoy",
		"route-server-asn is missing":                    strings.Replace(sound, "64496", "0", 1),
		"192.0.2.1/24 is not a prefix without host bits": sound + "peering-lans: [192.0.2.1/24]",
		"no '/'":               sound + "peering-lans: [192.0.2.0]",
		"only one IPv4":        sound + "blackhole-next-hops: [192.0.2.66, 192.0.2.67]",
		"cannot be a next hop": sound + "blackhole-next-hops: [0.0.0.0]",
		"https issuer":         sound + "oidc: {issuer: 'http://id.example', audience: ixward}",
		"oidc for people":      sound + "portal: {folder: portal, name: West, registry: 'registry.example:443'}",
		"portal.registry":      sound + "oidc: {issuer: 'https://id.example', audience: ixward}\nportal: {folder: portal, name: West}",
		"not a public key":     sound + "admins: {keys: [abc]}",
		"not an AS number":     strings.Replace(sound, "64496", "AS-SET", 1),
		"peer.endpoint":        strings.Replace(sound, ":443", "", 1),
		"are for the exchange": strings.Replace(sound, "exchange", "partner", 1),
	} {
		if _, _, err := load(t, text); !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
