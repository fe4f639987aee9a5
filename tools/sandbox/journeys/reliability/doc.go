// Package reliability runs the azure helper in this process against the Azure
// stand-in, which is quick enough to interrupt it at every write.
package reliability
