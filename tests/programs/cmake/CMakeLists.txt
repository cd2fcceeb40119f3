# A user's project, for tools/check-install. VERSION is that of the installation.
cmake_minimum_required(VERSION 3.19)
project(user C)

foreach(unfit 999 0.0.1...<${VERSION})
  find_package(evtap ${unfit} QUIET)
  if(evtap_FOUND)
    message(FATAL_ERROR "evtap ${evtap_VERSION} passed for ${unfit}")
  endif()
endforeach()
find_package(evtap 0.1 REQUIRED)
find_package(evtap ${VERSION} EXACT REQUIRED)

add_link_options(LINKER:--as-needed)
add_executable(header-user ../installed.c)
target_link_libraries(header-user PRIVATE evtap::evtap)
add_executable(library-user ../installed.c)
target_link_libraries(library-user PRIVATE evtap::libevtap)
