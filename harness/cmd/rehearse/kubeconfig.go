package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeconfigFlags name a cluster that is not ours.
type kubeconfigFlags struct {
	file, context string
}

func addKubeconfigFlags(cmd *cobra.Command) *kubeconfigFlags {
	f := &kubeconfigFlags{}
	cmd.Flags().StringVar(&f.file, "kubeconfig", "", "the cluster's kubeconfig `FILE`; it is never taken from the environment")
	cmd.Flags().StringVar(&f.context, "context", "", "the `NAME` of a context in it (default: its current one)")
	return f
}

func (f *kubeconfigFlags) config() (*rest.Config, error) {
	// Not the deferred loader, which turns to the cluster that it runs in when a file is empty.
	rules := clientcmd.ClientConfigLoadingRules{ExplicitPath: f.file}
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, f.context, overrides, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", f.file, err)
	}
	return config, nil
}
