"""Write observations as a correlator would, block by block."""
