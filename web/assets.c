// The assembler includes the bundled files, which is far quicker than compiling them as arrays.
#include "server/api/assets.h"

#define EMBED(symbol, file)                                                                                            \
    __asm__(".pushsection .rodata\n" #symbol "_start:\n.incbin \"" BUNDLE "/" file "\"\n" #symbol                      \
            "_end:\n.popsection");                                                                                     \
    __attribute__((visibility("hidden"))) extern const unsigned char symbol##_start[], symbol##_end[]

EMBED(web_page, "index.html");
EMBED(web_icon, "icon.svg");
EMBED(web_script, "main.js");
EMBED(web_styles, "main.css");
EMBED(web_font, "font.woff2");

const Asset web_assets[] = {
    {"/index.html", "text/html; charset=utf-8", web_page_start, web_page_end},
    {"/icon.svg", "image/svg+xml", web_icon_start, web_icon_end},
    {"/main.js", "text/javascript; charset=utf-8", web_script_start, web_script_end},
    {"/main.css", "text/css; charset=utf-8", web_styles_start, web_styles_end},
    {"/font.woff2", "font/woff2", web_font_start, web_font_end},
    {0},
};
