# The child of a trial in Julia. It reports as child.py does.
module Trial

const depot, work = ARGS[1], ARGS[2]
const packages = ARGS[3:end]
const channel = stdout

escaped(c::Char) = c < ' ' || c in "\"\\" ? "\\u" * string(UInt32(c), base=16, pad=4) : string(c)
encode(text::AbstractString) = '"' * join(escaped(c) for c in text if isvalid(c)) * '"'
encode(value::Integer) = string(value)
encode(list::Vector) = "[" * join(map(encode, list), ",") * "]"
encode(fields::NamedTuple) = "{" * join((encode(string(k)) * ":" * encode(v) for (k, v) in pairs(fields)), ",") * "}"

function report(; fields...)
    write(channel, "\n\x1e" * encode(values(fields)) * "\n")
    flush(channel)
end

struct Verdict <: Exception
    result::String
    description::String
end
expect_gpu(condition, description) = condition || throw(Verdict("on-cpu", description))
expect_right(condition, description) = condition || throw(Verdict("wrong-result", description))

function run_steps()
    for (count, name) in enumerate(packages)
        Core.eval(Main, Expr(:using, Expr(:., Symbol.(split(name, '.'))...)))
        report(Imported=count)
    end
    if !isempty(work)
        Core.eval(Main, :(using .Trial: expect_gpu, expect_right))
        Base.include(Main, work)
    end
end

function report_failure(error)
    while error isa LoadError || error isa InitError
        error = error.error
    end
    result, message = error isa Verdict ? (error.result, error.description) : ("raised", Base.invokelatest(sprint, showerror, error))
    type = string(nameof(typeof(error)))
    report(Result=result, Exceptions=[(Type=type, Message=first(replace(message, type * ": " => "", count=1), 8000))])
end

function main()
    empty!(ARGS)
    # Julia writes what it compiles to the first depot, and reads from all.
    pushfirst!(DEPOT_PATH, depot)
    report(Started=true)
    try
        run_steps()
        report(Result="passed")
    catch error
        report_failure(error)
    end
end

end
Trial.main()
