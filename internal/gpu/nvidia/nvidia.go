// Package nvidia holds all that is known of NVIDIA: its GPUs, drivers, toolkits and libraries,
// and how to read their state from a machine's files. It opens no device and loads no library.
//
// The tables are data files, each with its source, and are parsed on first use.
package nvidia
