package imagecache

import (
	"bytes"
	"encoding/json"
	"errors"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// manifest is an image's manifest, or an index of those. raw is served as it came, which keeps its digest.
type manifest struct {
	SchemaVersion int             `json:"schemaVersion"`
	MediaType     types.MediaType `json:"mediaType"`
	Manifests     []v1.Descriptor `json:"manifests"`
	Config        v1.Descriptor   `json:"config"`
	Layers        []v1.Descriptor `json:"layers"`

	raw    []byte
	digest v1.Hash
}

var errNoManifest = errors.New("its answer is not an image's manifest")

func parseManifest(raw []byte) (manifest, error) {
	m := manifest{raw: raw}
	err := json.Unmarshal(raw, &m)
	if err != nil || m.SchemaVersion != 2 || m.Manifests == nil && m.Config.Digest.Hex == "" {
		return manifest{}, errNoManifest
	}
	switch { // OCI lets a manifest leave its type out
	case m.MediaType != "":
	case m.Manifests != nil:
		m.MediaType = types.OCIImageIndex
	default:
		m.MediaType = types.OCIManifestSchema1
	}
	m.digest, _, err = v1.SHA256(bytes.NewReader(raw))
	return m, err
}
