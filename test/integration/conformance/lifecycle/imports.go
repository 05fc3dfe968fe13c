//go:build conformance_imports

package lifecycle

// No build has this file. It keeps what the specs import in go.mod and go.sum.
import (
	_ "github.com/awslabs/operatorpkg/test/expectations"
	_ "github.com/onsi/ginkgo/v2"
	_ "github.com/onsi/gomega"
	_ "sigs.k8s.io/karpenter/pkg/test/expectations"
	_ "sigs.k8s.io/karpenter/pkg/utils/testing"
)
