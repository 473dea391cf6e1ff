package report

// Failure is the document of a command that could not do its work: always with
// status 2, and with status 3 where there was nothing to look at.
type Failure struct {
	Envelope
	// Error is the reason, as standard error has it too.
	Error string `json:"error"`
}
