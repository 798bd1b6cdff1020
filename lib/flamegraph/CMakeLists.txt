sonde_library(flamegraph USES base html symbols replay profile)
sonde_embed(sonde_flamegraph flame_html page/page.html)
sonde_embed(sonde_flamegraph flame_css page/page.css)
foreach(module dom names figures waits model trees threads state search changes layout graph strip
               tooltip captions controls columns rows table main)
  sonde_embed(sonde_flamegraph flame_${module}_js page/${module}.js)
endforeach()
