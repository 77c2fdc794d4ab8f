//go:build !race

package hark_test

const underRaceDetector = false
