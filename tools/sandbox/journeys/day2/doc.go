// Package day2 holds the end-to-end tests of the day 2 tasks.
package day2
