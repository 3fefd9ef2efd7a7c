# Joins the page's sources into one C string. Included by the build, it adds the rule; the rule runs
# this same file as a script.
#
# The scripts are ES modules, so that linters see what each one uses, but a page opened from disk
# cannot import. They are joined in the order below without their import and export keywords, so a
# top-level name must be unique across all of them.
set(report_page ${CMAKE_CURRENT_LIST_DIR}/page)
set(report_scripts blocks format names dom colours state tables charts flames curves matrix
  places cards findings iterations path opportunities overview heap diff trend
  trace search relations stretch rows raster overlay paint panel input timeline main)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  list(TRANSFORM report_scripts REPLACE "(.+)" "${report_page}/\\1.js")
  set(report_source ${PROJECT_BINARY_DIR}/report_page.c)
  add_custom_command(OUTPUT ${report_source}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${report_source} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${CMAKE_CURRENT_LIST_FILE} ${report_page}/report.html ${report_page}/report.css
      ${report_scripts}
    COMMENT "Embedding the report's page" VERBATIM)
  target_sources(tsw_objects PRIVATE ${report_source})
  target_link_libraries(tsw_common INTERFACE resolv) # for base64
  return()
endif()

set(script "")
foreach(name ${report_scripts})
  file(READ ${report_page}/${name}.js text)
  string(REGEX REPLACE "\nimport {[^}]*} from \"[^\"]*\";" "" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
endforeach()
file(READ ${report_page}/report.css style)
file(READ ${report_page}/report.html page)
string(REPLACE "<link rel=\"stylesheet\" href=\"report.css\" />" "<style>\n${style}</style>"
  page "${page}")
string(REPLACE "<script type=\"module\" src=\"main.js\"></script>"
  "<script>\n(() => {\n\"use strict\";${script}})();\n</script>" page "${page}")

string(HEX "${page}" bytes)
string(REPEAT "." 48 line)
string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char tsw_report_page[] = {\n${bytes}0};\n")
