add_library(finding STATIC finding.c print.c)
target_link_libraries(finding PUBLIC base)

# Apart, so that the MPI library can report findings without jansson.
add_library(finding_json STATIC conclude.c json.c usage.c)
target_link_libraries(finding_json PUBLIC finding PkgConfig::JANSSON)
