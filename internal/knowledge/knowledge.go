// Package knowledge holds the facts that no installed file states: frameworks'
// releases, known removals, and which library a file's name stands for. They live
// in data files, each with its source, and are parsed on first use. What is known
// of one vendor is in that vendor's package under gpu.
package knowledge
