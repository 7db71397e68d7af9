<?xml version='1.0' encoding='utf-8'?>
<grasp_data mode="clutter" format_version="1">
  <ManipulationObject name="banana">
    <Visualization>
      <File type="inventor">data/objects/YCB/banana/nontextured.stl</File>
    </Visualization>
    <CollisionModel>
      <File type="inventor">data/objects/YCB/banana/nontextured.stl</File>
    </CollisionModel>
    <GraspSet name="Benchmark_Layout_0" RobotType="ur5" EndEffector="Robotiq 2F-85">
      <Grasp name="Grasp 0" quality="0" Preshape="Grasp Preshape">
        <Transform>
          <Matrix4x4>
            <row1 c1="1" c2="0" c3="0" c4="-200" />
            <row2 c1="0" c2="1" c3="0" c4="100" />
            <row3 c1="0" c2="0" c3="1" c4="20" />
            <row4 c1="0" c2="0" c3="0" c4="1" />
          </Matrix4x4>
        </Transform>
      </Grasp>
    </GraspSet>
  </ManipulationObject>
  <Graspable quality="1" />
  <Grasped>
    <Grasp name="Grasp 0" quality="1" />
  </Grasped>
  <GraspStability>
    <Grasp name="Grasp 0" quality="0.8" />
  </GraspStability>
  <ObstacleAvoidance>
    <Grasp name="Grasp 0" quality="1" />
  </ObstacleAvoidance>
  <ComputedQuality>
    <Grasp name="Grasp 0" quality_collision_free="0.25" quality_overall="0.2" />
  </ComputedQuality>
</grasp_data>
