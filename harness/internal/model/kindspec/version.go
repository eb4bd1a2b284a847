package kindspec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pinned holds, for each minor version, the newest image that a kind release published.
var pinned = map[int]string{
	30: "kindest/node:v1.30.13@sha256:397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648",
	31: "kindest/node:v1.31.14@sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b",
	32: "kindest/node:v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
	33: "kindest/node:v1.33.12@sha256:3f5c8443c620245e4d355cfe09e96a91ead32ceaa569d3f1ca9edf0cb2fe2ff4",
	34: "kindest/node:v1.34.11@sha256:44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d",
	35: "kindest/node:v1.35.8@sha256:07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0",
	36: "kindest/node:v1.36.4@sha256:099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed",
	37: "kindest/node:v1.37.0@sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
}

// AnyPatch is the Patch of a Version that names only a minor.
const AnyPatch = -1

// Version is Kubernetes 1.Minor.Patch.
type Version struct{ Minor, Patch int }

var versionPattern = regexp.MustCompile(`^v?1\.(\d{1,3})(?:\.(\d{1,3})(?:[-+].*)?)?$`)

// ParseVersion takes 1.31, v1.31 and 1.31.4.
func ParseVersion(text string) (Version, error) {
	m := versionPattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version, such as 1.31 or 1.31.4", text)
	}
	v := Version{Patch: AnyPatch}
	v.Minor, _ = strconv.Atoi(m[1]) // the pattern admits only digits
	if m[2] != "" {
		v.Patch, _ = strconv.Atoi(m[2])
	}
	return v, nil
}

func (v Version) String() string {
	if v.Patch == AnyPatch {
		return fmt.Sprintf("1.%d", v.Minor)
	}
	return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch)
}

// Admits tells whether a cluster that reports this text runs the version.
func (v Version) Admits(reported string) bool {
	got, err := ParseVersion(reported)
	return err == nil && got.Minor == v.Minor && (v.Patch == AnyPatch || v.Patch == got.Patch)
}

// NodeImage is an image, and the version that it must hold.
type NodeImage struct {
	Version Version
	Ref     string
}

func tagOf(image string) string {
	name, _, _ := strings.Cut(image, "@")
	return name[strings.LastIndexByte(name, ':')+1:]
}

// ResolveImage finds the node image for a version, or the version of an image. configured wins over the pinned images.
func ResolveImage(version, image string, configured map[string]string) (NodeImage, error) {
	if version == "" {
		v, err := ParseVersion(tagOf(image))
		if err != nil {
			return NodeImage{}, fmt.Errorf("kubernetes needs a version, unless its image's tag is one")
		}
		return NodeImage{v, image}, nil
	}
	want, err := ParseVersion(version)
	if err != nil || image != "" {
		return NodeImage{want, image}, err
	}
	byVersion := map[Version]string{}
	for minor, ref := range pinned {
		byVersion[Version{minor, AnyPatch}] = ref
	}
	for text, ref := range configured {
		v, err := ParseVersion(text)
		if err != nil {
			return NodeImage{}, fmt.Errorf("nodeImages in the configuration: %w", err)
		}
		byVersion[v] = ref
	}
	ofMinor := byVersion[Version{want.Minor, AnyPatch}]
	switch exact := byVersion[want]; {
	case exact != "":
		if tagged, err := ParseVersion(tagOf(exact)); err == nil && want.Admits(tagged.String()) {
			want = tagged
		}
		return NodeImage{want, exact}, nil
	case want.Patch == AnyPatch:
		minors := slices.Sorted(maps.Keys(pinned))
		return NodeImage{}, fmt.Errorf("no node image is pinned for Kubernetes %s, only for 1.%d to 1.%d; name a full version or an image",
			want, minors[0], minors[len(minors)-1])
	case want.Admits(tagOf(ofMinor)):
		return NodeImage{want, ofMinor}, nil
	}
	return NodeImage{want, "kindest/node:v" + want.String()}, nil
}
