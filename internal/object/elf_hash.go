package object

// gnuHashTable is the DT_GNU_HASH table: a Bloom filter, buckets and chains.
type gnuHashTable struct {
	raw                    []byte
	bloom, buckets, chains []byte
	// first is the index of the first hashed symbol.
	first, shift uint32
}

// parse leaves buckets nil unless the table is whole.
func (t *gnuHashTable) parse() {
	const headerSize = 16
	if len(t.raw) < headerSize {
		return
	}
	bucketsSize := uint64(le.Uint32(t.raw)) * 4
	bloomSize := uint64(le.Uint32(t.raw[8:])) * 8
	buckets := slice(t.raw, headerSize+bloomSize, bucketsSize)
	if len(buckets) == 0 || bloomSize == 0 {
		return
	}
	t.first = le.Uint32(t.raw[4:])
	t.shift = le.Uint32(t.raw[12:])
	t.bloom = t.raw[headerSize : headerSize+bloomSize]
	t.buckets = buckets
	t.chains = t.raw[headerSize+bloomSize+bucketsSize:]
}

// walk calls try with each symbol whose hash fits, until it returns true.
func (t *gnuHashTable) walk(symbol *Symbol, try func(index uint32) bool) {
	if !symbol.hasGNU {
		symbol.gnuHash = gnuHash(symbol.Name)
		symbol.hasGNU = true
	}
	hash := symbol.gnuHash
	word := le.Uint64(t.bloom[(hash/64)&uint32(len(t.bloom)/8-1)*8:])
	if (word>>(hash%64))&(word>>((hash>>t.shift)%64))&1 == 0 {
		return
	}
	for index := le.Uint32(t.buckets[hash%uint32(len(t.buckets)/4)*4:]); index != 0; index++ {
		link, ok := t.link(index)
		if !ok || (link>>1 == hash>>1 && try(index)) || link&1 != 0 {
			return
		}
	}
}

func (t *gnuHashTable) link(index uint32) (uint32, bool) {
	entry := slice(t.chains, uint64(index-t.first)*4, 4)
	if entry == nil || index < t.first {
		return 0, false
	}
	return le.Uint32(entry), true
}

// count returns the index after the end of the last chain.
func (t *gnuHashTable) count() uint32 {
	var index uint32
	for buckets := t.buckets; len(buckets) > 0; buckets = buckets[4:] {
		index = max(index, le.Uint32(buckets))
	}
	for ; ; index++ {
		if link, ok := t.link(index); !ok || link&1 != 0 {
			return index + 1
		}
	}
}

// gnuHash is h*33+c over the name, four bytes a step: C++ names are long, and
// the plain loop waits for each multiplication.
func gnuHash(name string) uint32 {
	const k = 33
	hash := uint32(5381)
	for ; len(name) >= 4; name = name[4:] {
		hash = hash*(k*k*k*k) + (uint32(name[0])*(k*k*k) + uint32(name[1])*(k*k) + uint32(name[2])*k + uint32(name[3]))
	}
	for i := range len(name) {
		hash = hash*k + uint32(name[i])
	}
	return hash
}

// walkSysV is walk for the older DT_HASH table, the only one that NVRTC has.
func walkSysV(table []byte, symbol *Symbol, try func(index uint32) bool) {
	if len(table) < 8 {
		return
	}
	bucketCount := uint64(le.Uint32(table))
	buckets := slice(table, 8, bucketCount*4)
	if len(buckets) == 0 {
		return
	}
	if !symbol.hasSys {
		symbol.sysV = sysVHash(symbol.Name)
		symbol.hasSys = true
	}
	chains := table[8+len(buckets):]
	index := le.Uint32(buckets[uint64(symbol.sysV)%bucketCount*4:])
	// No real chain is this long, and a damaged one may be a cycle.
	for steps := min(len(chains)/4, 1<<16); index != 0 && steps > 0 && !try(index); steps-- {
		link := slice(chains, uint64(index)*4, 4)
		if link == nil {
			return
		}
		index = le.Uint32(link)
	}
}

func sysVHash(name string) uint32 {
	var hash uint32
	for i := range len(name) {
		hash = hash<<4 + uint32(name[i])
		hash ^= (hash & 0xf0000000) >> 24
	}
	return hash & 0x0fffffff
}
