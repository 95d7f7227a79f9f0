//! Words that cannot name a module or a signal.

use std::collections::HashSet;
use std::sync::LazyLock;

/// IEEE 1364-2005 and IEEE 1800-2023, annex B, and the built-in classes that tools treat as keywords.
const VERILOG: &str = "accept_on alias always always_comb always_ff always_latch and assert assign assume automatic
    before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking
    cmos config const constraint context continue cover covergroup coverpoint cross deassign default defparam design
    disable dist do edge else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup
    endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum
    event eventually expect export extends extern final first_match for force foreach forever fork forkjoin function
    generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir
    include initial inout input inside instance int integer interconnect interface intersect join join_any join_none
    large let liblist library local localparam logic longint macromodule matches medium modport module nand negedge
    nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter pmos
    posedge primitive priority program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
    pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on release repeat
    restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared
    sequence shortint shortreal showcancelled signed small soft solve specify specparam static string strong strong0
    strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
    timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0
    unsigned until until_with untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while
    wildcard wire with within wor xnor xor
    mailbox process semaphore std wone wreal";

/// Verilator turns signals into C++ members, and warns of these: C++23's keywords, then common C++ and SystemC words.
const CPP: &str = "alignas alignof and_eq asm auto bitand bitor bool catch char char8_t char16_t char32_t co_await
    co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete double dynamic_cast
    explicit false float friend goto inline long mutable namespace noexcept not_eq nullptr operator or_eq private
    public register reinterpret_cast requires short sizeof static_assert static_cast switch template thread_local throw
    true try typeid typename using volatile wchar_t xor_eq
    NULL abort atomic_cancel atomic_commit atomic_noexcept bit_vector cdecl complex const_iterator const_reference
    deque far huge interrupt iterator list map multimap multiset near override pascal priority_queue queue reference
    sc_clock sc_in sc_inout sc_out sc_signal sensitive sensitive_neg sensitive_pos set stack synchronized
    transaction_safe transaction_safe_dynamic type_info uint8_t uint16_t uint32_t vector";

/// Whether `word` is a keyword of Verilog, SystemVerilog or C++, or a word that Verilator warns of.
pub fn is_reserved_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| VERILOG.split_whitespace().chain(CPP.split_whitespace()).collect());
    WORDS.contains(word)
}

/// Whether `word` is a keyword of CTF 1.8's metadata language.
pub fn is_tsdl_keyword(word: &str) -> bool {
    const KEYWORDS: &str = "align callsite char clock const double enum env event float floating_point int integer long
        short signed stream string struct trace typealias typedef unsigned variant void _Bool _Complex _Imaginary";
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split_whitespace().collect());
    WORDS.contains(word)
}
