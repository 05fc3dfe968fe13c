// Package consumer tests Slipway as someone outside the checkout gets it.
package consumer
