from bot.disassembly.inline_assembly import corrections_in
from bot.disassembly.nvidia_instructions import functions

PTX = b"""\t// begin inline asm
\t.loc\t1 12 35
\tmov.u32 %r1, 0x0;
\t.loc\t1 13 35
\tld.global.b32 { %r1 }, [ %rd1 + 0 ];
\t// end inline asm
\t.loc\t1 13 22
\tst.global.b32 [ %rd2 + 0 ], { %r1 };
"""
LISTING = """.text.copy:
\t//## File "k.py", line 13
\t//## File ".nv_debug_ptx_txt", line 5
        /*0000*/                   LDG.E R0, desc[UR4][R2.64] ;
\t//## File ".nv_debug_ptx_txt", line 8
        /*0010*/                   STG.E desc[UR4][R4.64], R0 ;
"""


def test_a_triton_load_has_the_line_at_which_its_inline_assembly_starts():
    load, store = functions(LISTING, corrections_in(PTX))["copy"].instructions
    assert (load.frames, store.frames) == ((("k.py", 12),), (("k.py", 13),))
