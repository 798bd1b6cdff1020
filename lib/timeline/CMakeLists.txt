sonde_library(timeline USES base html tracefs perfdata capture symbols replay record profile flamegraph import)
foreach(file page.html style.css data.js units.js view.js summary.js search.js draw_lanes.js draw.js flame.js panel.js
             state.js pointer.js keys.js main.js)
  string(MAKE_C_IDENTIFIER timeline_${file} function)
  sonde_embed(sonde_timeline ${function} viewer/${file})
endforeach()
